"""Each year's highest valid reading in fixed-width weather records: python maxtemp.py data/maxtemp.txt out"""

import howdah

MISSING = 9999


class MaxTemperature(howdah.Job):
    reducers = "auto"
    conf = {
        "mapreduce.output.fileoutputformat.compress": True,
        "mapreduce.output.fileoutputformat.compress.codec": "org.apache.hadoop.io.compress.GzipCodec",
    }

    def map(self, offset, line):
        tenths = int(line[87:92])
        if tenths != MISSING and line[92] in "01459":
            yield line[15:19], tenths

    def reduce(self, year, readings):
        yield year, max(readings)

    combine = reduce


if __name__ == "__main__":
    MaxTemperature.main()
