# cgroup.sh PROGRAM LINE FILE=TEXT...: runs the program with that line as its
# /proc/self/cgroup and those files in /sys/fs/cgroup. Needs its own mount namespace.
program=$1
mount -t tmpfs none /sys/fs/cgroup
cd /sys/fs/cgroup
echo "$2" >membership
mount --bind membership /proc/$$/cgroup
shift 2
for file; do
  mkdir -p "$(dirname "${file%%=*}")"
  echo "${file#*=}" >"${file%%=*}"
done
exec "$program"
