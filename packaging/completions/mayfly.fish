complete -c mayfly -a '(mayfly __complete (commandline -opc)[2..] 2>/dev/null)'
