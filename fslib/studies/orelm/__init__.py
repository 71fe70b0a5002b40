"""Zhang and Luo (2015): the outlier-robust extreme learning machine."""
