"""What the yarn and spark runners share: an attempt on a node, how its blocks travel, and how it reports."""
