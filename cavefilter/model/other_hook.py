from cavefilter.model.agent import *  # noqa
