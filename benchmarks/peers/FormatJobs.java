import java.io.IOException;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.*;
import org.apache.hadoop.mapreduce.lib.output.*;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** The jobs of the formats suite: FormatJobs [-D key=value]... read-FORMAT|write-FORMAT INPUT OUTPUT. */
public class FormatJobs extends Configured implements Tool {

  public static class Tally extends Mapper<Object, Text, LongWritable, LongWritable> {
    long records, characters;

    protected void map(Object key, Text value, Context out) {
      String text = value.toString();
      records++;
      characters += text.codePointCount(0, text.length());
    }

    protected void cleanup(Context out) throws IOException, InterruptedException {
      out.write(new LongWritable(records), new LongWritable(characters));
    }
  }

  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf(), args[0]);
    job.setNumReduceTasks(0);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(Text.class);
    if (args[0].startsWith("read-")) job.setMapperClass(Tally.class);
    job.setInputFormatClass(switch (args[0]) {
      case "read-text" -> TextInputFormat.class;
      case "read-sequencefile" -> SequenceFileInputFormat.class;
      default -> KeyValueTextInputFormat.class;
    });
    if (args[0].equals("write-sequencefile")) job.setOutputFormatClass(SequenceFileOutputFormat.class);
    FileInputFormat.addInputPath(job, new Path(args[1]));
    FileOutputFormat.setOutputPath(job, new Path(args[2]));
    return job.waitForCompletion(true) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new FormatJobs(), args));
  }
}
