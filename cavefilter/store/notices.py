from cavefilter.store.conversations import *  # noqa
