from cavefilter.engine.core import may_change as may_change
from cavefilter.engine.core import may_cut as may_cut
