mod others;
mod workloads;
