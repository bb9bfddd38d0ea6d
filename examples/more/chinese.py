"""How often each pair of Chinese characters occurs: python chinese.py data/chinese.txt out"""

import re

import howdah

HAN = re.compile("[\u4e00-\u9fff]+")


class CharacterPairs(howdah.Job):
    reducers = "auto"

    def map(self, offset, line):
        for run in HAN.findall(line):
            for at in range(len(run) - 1):
                yield run[at : at + 2], 1

    reduce = howdah.Sum


if __name__ == "__main__":
    CharacterPairs.main()
