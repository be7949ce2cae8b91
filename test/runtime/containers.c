// The default thread count follows a container's CPU limit. The control groups
// here are plain files, mounted over the real ones for one process.
//
// REQUIRES: namespaces
// RUN: %cc %s %libs -o %t.app
// DEFINE: %{within} = unshare --map-root-user --mount sh -e %S/Inputs/cgroup.sh %t.app
// RUN: all=$(%{within} 0::/ cpu.max='max 100000')
// RUN: test $(%{within} 0::/ cpu.max='50000 100000') = 1
// RUN: test $(%{within} 0::/ cpu.max='150000 100000') = $((all < 2 ? all : 2))
// RUN: test $(%{within} 0::/pod/app pod/cpu.max='1000 1000' pod/app/cpu.max=max) = 1
// RUN: test $(%{within} 0::/pod/app other/cpu.max='1000 1000') = $all
//
// Version 1, with the group at the root of the mount and below it.
// RUN: test $(%{within} 3:cpu:/docker/a cpu/cpu.cfs_{quota,period}_us=1000) = 1
// RUN: test $(%{within} 3:cpu,cpuacct:/job cpu/job/cpu.cfs_{quota,period}_us=1000) = 1
// RUN: test $(%{within} 3:cpuset:/job cpu/job/cpu.cfs_{quota,period}_us=1000) = $all
// RUN: test $(%{within} 3:cpu:/ cpu/cpu.cfs_quota_us=-1 cpu/cpu.cfs_period_us=1000) = $all

#include <nnc/runtime.h>

#include <stdio.h>

int main(void) { return printf("%u\n", nnc_default_thread_count()) < 0; }
