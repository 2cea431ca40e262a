//! Noticing a platform that starts identical replicas, where a random node is not safe.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use crate::os::ForkSafe;

/// A variable that a platform sets, how its value starts, and where a message says the process is.
pub(super) const SIGNS: [(&str, &str, &str); 18] = [
    ("KUBERNETES_SERVICE_HOST", "", "on Kubernetes"),
    ("ECS_CONTAINER_METADATA_URI", "", "on ECS"),
    ("ECS_CONTAINER_METADATA_URI_V4", "", "on ECS"),
    // Other AWS services, such as CloudShell, set the same variable.
    ("AWS_EXECUTION_ENV", "AWS_ECS_", "on ECS"),
    ("AWS_LAMBDA_FUNCTION_NAME", "", "on Lambda"),
    ("K_SERVICE", "", "on Cloud Run"),
    ("CLOUD_RUN_JOB", "", "on Cloud Run"),
    ("CLOUD_RUN_WORKER_POOL", "", "on Cloud Run"),
    ("DYNO", "", "on Heroku"),
    ("CF_INSTANCE_INDEX", "", "on Cloud Foundry"),
    ("NOMAD_ALLOC_INDEX", "", "on Nomad"),
    ("FLY_MACHINE_ID", "", "on Fly.io"),
    ("RENDER_INSTANCE_ID", "", "on Render"),
    ("RAILWAY_REPLICA_ID", "", "on Railway"),
    ("VERCEL", "", "on Vercel"),
    ("WEBSITE_INSTANCE_ID", "", "on Azure App Service"),
    ("CONTAINER_APP_REPLICA_NAME", "", "on Azure Container Apps"),
    ("GAE_INSTANCE", "", "on App Engine"),
];

/// Where the process is, if replicas are likely there.
pub(super) fn detect(variable: impl Fn(&str) -> Option<OsString>) -> Option<&'static str> {
    let shows =
        |value: OsString, start| !value.is_empty() && value.to_string_lossy().starts_with(start);
    let sign =
        SIGNS.iter().find(|(name, start, _)| variable(name).is_some_and(|it| shows(it, start)));
    static BY_FILES: ForkSafe<Option<Option<&str>>> = ForkSafe::new(None);
    sign.map(|sign| sign.2).or_else(|| *BY_FILES.lock().get_or_insert_with(by_files))
}

/// Files show a platform even to a php-fpm worker, whose environment has been cleared.
fn by_files() -> Option<&'static str> {
    let read = |path: &str| fs::read_to_string(path).unwrap_or_default();
    let cgroups = read("/proc/self/cgroup");
    // Docker answers for the names of a network's containers at this address.
    let is_dockers = |line: &str| line.split_whitespace().eq(["nameserver", "127.0.0.11"]);
    if Path::new("/var/run/secrets/kubernetes.io").exists() || cgroups.contains("/kubepods") {
        Some("on Kubernetes")
    } else if cgroups.contains(":/ecs/") || cgroups.contains("/ecstasks.slice/") {
        Some("on ECS")
    } else {
        read("/etc/resolv.conf").lines().any(is_dockers).then_some("under Docker Compose or Swarm")
    }
}
