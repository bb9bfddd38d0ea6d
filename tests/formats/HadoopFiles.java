import java.io.File;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.util.TreeSet;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.compress.*;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.SequenceFileRecordReader;

/** HadoopFiles INPUT SEEN COPIES: reads each file of a folder, notes what it held, and writes it again. */
public class HadoopFiles {
  static final int SPLIT_BYTES = 50_000;
  static final Configuration conf = new Configuration();

  public static void main(String[] folders) throws Exception {
    conf.setInt("io.seqfile.compress.blocksize", 100_000);
    for (File file : new File(folders[0]).listFiles()) {
      File seen = new File(folders[1], file.getName()), copy = new File(folders[2], file.getName());
      CompressionCodec codec = new CompressionCodecFactory(conf).getCodec(new Path(file.getPath()));
      if (codec == null) copySequenceFile(file, seen, copy);
      else copyCompressed(codec, file, seen, copy);
    }
  }

  static void copyCompressed(CompressionCodec codec, File file, File seen, File copy) throws Exception {
    try (InputStream in = codec.createInputStream(Files.newInputStream(file.toPath()))) {
      Files.copy(in, seen.toPath());
    }
    byte[] content = Files.readAllBytes(seen.toPath());
    try (OutputStream out = codec.createOutputStream(Files.newOutputStream(copy.toPath()))) {
      // Small writes make blocks of one chunk, and a large one makes a block of several.
      int at = 0;
      for (; at < content.length / 3; at += 100) out.write(content, at, 100);
      out.write(content, at, content.length - at);
    }
  }

  static void copySequenceFile(File file, File seen, File copy) throws Exception {
    Path path = new Path(file.getPath());
    SequenceFile.Metadata metadata = new SequenceFile.Metadata();
    metadata.set(new Text("written by"), new Text("Hadoop"));
    try (SequenceFile.Reader header = new SequenceFile.Reader(conf, SequenceFile.Reader.file(path));
        PrintWriter notes = new PrintWriter(seen, "UTF-8");
        SequenceFile.Writer writer = SequenceFile.createWriter(conf,
            SequenceFile.Writer.file(new Path(copy.getPath())),
            SequenceFile.Writer.keyClass(header.getKeyClass()),
            SequenceFile.Writer.valueClass(header.getValueClass()),
            SequenceFile.Writer.metadata(metadata),
            SequenceFile.Writer.compression(header.getCompressionType(), header.getCompressionCodec()))) {
      notes.print(header.getCompressionType() + " " + header.getValueClass().getSimpleName() + "\n");
      for (long start = 0; start < file.length(); start += SPLIT_BYTES) {
        SequenceFileRecordReader<Writable, Writable> reader =
            new SequenceFileRecordReader<>(conf, new FileSplit(path, start, SPLIT_BYTES, new String[0]));
        for (Writable key = reader.createKey(), value = reader.createValue(); reader.next(key, value); ) {
          notes.print(show(key) + "\t" + show(value) + "\n");
          writer.append(key, value);
        }
        reader.close();
      }
    }
  }

  static String show(Writable item) {
    if (!(item instanceof MapWritable)) return item.toString();
    TreeSet<String> entries = new TreeSet<>();
    ((MapWritable) item).forEach((key, value) -> entries.add(show(key) + "=" + show(value)));
    return entries.toString();
  }
}
