from cavefilter.engine.pipeline import FILTERED_BYTES as FILTERED_BYTES
