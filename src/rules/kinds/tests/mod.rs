mod jobs;
mod others;
mod pods;
mod workloads;
