"""How the sd of a normal distribution relates to robust measures."""

MAD_TO_SD = 1.4826
IQR_IN_SDS = 1.349
MEDIAN_ERROR = 1.2533  # the standard error of a median, over that of a mean
REACH_90 = 1.645  # sds from the centre to either end of a 90% interval
