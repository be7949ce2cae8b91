expected=$1
shift
"$@" 2>&1
actual=$?
[ "$actual" = "$expected" ] || echo "exit status $actual, not $expected" >&2
[ "$actual" = "$expected" ]
