from cavefilter.engine.compaction_note import NEEDLES as NEEDLES
from cavefilter.engine.compaction_note import note as note
from cavefilter.engine.compaction_note import ran_a_command as ran_a_command
