"""Each document's first word, and its number of words."""

import sys

for line in sys.stdin:
    words = line.split()
    sys.stdout.write(f"{words[1]}\t{len(words) - 1}\n")
