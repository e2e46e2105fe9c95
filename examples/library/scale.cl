__kernel void scale(__global T* y, T factor) { y[get_global_id(0)] *= factor; }
