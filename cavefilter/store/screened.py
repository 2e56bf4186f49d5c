from cavefilter.store.contexts import SCREENED_STEM

STEM = SCREENED_STEM
