from cavefilter.bill.sources import Guesses as Guesses
