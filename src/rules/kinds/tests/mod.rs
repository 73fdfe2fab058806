mod others;
mod pods;
mod workloads;
