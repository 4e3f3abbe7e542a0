# One program a line.
-n 1 -H n1 -x WHO=first sh -c 'echo $MUSTER_RANK $(hostname) "$WHO" "$ALL" "$0" "$1"' "größe 🙂" a\ b   # a comment

-np 2 --host n2:2 --wdir / -env WHO second sh -c "echo \$MUSTER_RANK \$(hostname) \$WHO \$ALL \$PWD"
-n 1 -H n3 --torch-env sh -c 'echo $MUSTER_RANK $RANK $WORLD_SIZE' : -n 1 -H n3 echo 4 '$HOME' *
