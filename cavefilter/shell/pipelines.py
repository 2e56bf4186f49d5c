from cavefilter.shell.hints import pipelines as pipelines
