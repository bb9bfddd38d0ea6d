$1 != year { if (NR > 1) print year "\t" highest; year = $1; highest = $2 }
$2 > highest { highest = $2 }
END { if (NR) print year "\t" highest }
