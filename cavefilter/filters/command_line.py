from cavefilter.filters.base import Output

selection_may_vary = Output.selection_may_vary
