// Runs the example classifier on the CPU and on the GPU, and compares them.
//
//   nnc compile ../shapes/shapes.onnx --name shapes -o libcpu.so
//   nnc compile ../shapes/shapes.onnx --name shapes -o libgpu.so --target vulkan
//   mcs Compare.cs && mono Compare.exe

using System;
using System.Linq;
using System.Runtime.InteropServices;

// Each shared library holds its own runtime, so each has its own imports.
static class Cpu
{
    [DllImport("cpu")] public static extern IntPtr shapes_model();
    [DllImport("cpu")] public static extern int nnc_session_create(IntPtr model, IntPtr options, out IntPtr session);
    [DllImport("cpu")] public static extern int shapes_run(IntPtr session, float[] picture, [Out] float[] scores);
    [DllImport("cpu")] public static extern void nnc_session_destroy(IntPtr session);
    [DllImport("cpu")] public static extern IntPtr nnc_last_error();
}

static class Gpu
{
    [DllImport("gpu")] public static extern IntPtr shapes_model();
    [DllImport("gpu")] public static extern int nnc_session_create(IntPtr model, IntPtr options, out IntPtr session);
    [DllImport("gpu")] public static extern int shapes_run(IntPtr session, float[] picture, [Out] float[] scores);
    [DllImport("gpu")] public static extern void nnc_session_destroy(IntPtr session);
    [DllImport("gpu")] public static extern IntPtr nnc_last_error();
}

static class Program
{
    const int Side = 64;
    static readonly string[] Labels = { "circle", "square", "triangle", "star" };

    delegate int Create(IntPtr model, IntPtr options, out IntPtr session);

    static float[] Classify(float[] picture, IntPtr model, Create create,
                            Func<IntPtr, float[], float[], int> run,
                            Action<IntPtr> destroy, Func<IntPtr> lastError)
    {
        var scores = new float[Labels.Length];
        int status = create(model, IntPtr.Zero, out IntPtr session);
        if (status == 0)
            status = run(session, picture, scores);
        destroy(session);
        if (status != 0)
            throw new InvalidOperationException(Marshal.PtrToStringAnsi(lastError()));
        return scores;
    }

    static float[] DrawDisc()
    {
        Func<int, int> square = offset => (offset - Side / 2) * (offset - Side / 2);
        return Enumerable.Range(0, 3 * Side * Side)
            .Select(i => square(i % Side) + square(i / Side % Side) < 24 * 24 ? 0.9f : 0.2f)
            .ToArray();
    }

    static int Main()
    {
        float[] picture = DrawDisc();
        float[] cpu = Classify(picture, Cpu.shapes_model(), Cpu.nnc_session_create,
                               Cpu.shapes_run, Cpu.nnc_session_destroy, Cpu.nnc_last_error);
        float[] gpu = Classify(picture, Gpu.shapes_model(), Gpu.nnc_session_create,
                               Gpu.shapes_run, Gpu.nnc_session_destroy, Gpu.nnc_last_error);

        float difference = cpu.Zip(gpu, (a, b) => Math.Abs(a - b)).Max();
        Console.WriteLine($"It is a {Labels[Array.IndexOf(cpu, cpu.Max())]}; the GPU differs by {difference}");
        return difference < 1e-4f ? 0 : 1;
    }
}
