mod cluster_api;
mod jobs;
mod others;
mod pods;
mod workloads;
