from cavefilter.commands.reports import bill_command as bill_command
