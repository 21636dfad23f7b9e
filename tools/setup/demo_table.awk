# The last recording time of a summary, as a table. Give the file twice: the first pass finds it.
function field(name) { return $column[name] }

FNR == 1 {
  for (i = 1; i <= NF; i++) column[$i] = i
  if (NR > 1) {
    printf "Generalisation error eg at alpha = %g\n\n", last
    printf "%8s %6s %5s   %-19s %8s %11s   %9s %9s\n",
      "N", "noise", "eta", "simulation", "theory", "difference", "N var(eg)", "theory"
  }
  next
}
NR == FNR {
  if (field("alpha") + 0 > last) last = field("alpha") + 0
  next
}
field("alpha") + 0 == last {
  printf "%8d %6g %5g   %.5f +- %.5f  %8.5f %+7.1f sem   %9.4f %9.4f\n",
    field("N"), field("noise"), field("eta"), field("eg_mean"), field("eg_sem"), field("theory_eg"),
    (field("eg_mean") - field("theory_eg")) / field("eg_sem"),
    field("N") * field("eg_var"), field("theory_var_eg")
}
END {
  print "\nThe theory is for infinite N: means differ from it by about 1/N, and by their standard"
  print "error (sem). Rows of one N share their examples, so their differences are correlated."
}
