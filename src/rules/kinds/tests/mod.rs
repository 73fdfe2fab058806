mod cluster_api;
mod jobs;
mod openshift;
mod others;
mod pods;
mod workloads;
