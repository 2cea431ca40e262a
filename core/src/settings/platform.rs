//! Noticing a platform that starts identical replicas, where a random node is not safe.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use crate::format::text::digits;
use crate::os::ForkSafe;

/// How likely it is that another replica runs the same program, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Replicas {
    /// Many deployments here have one replica, and nothing says that this one has more.
    Possible,
    /// An orchestrator starts replicas as it sees fit, and overlaps them in a deploy.
    Expected,
    /// The platform numbers its replicas, and this is not the first.
    Proven,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Platform {
    /// Where the process is, as a message says it: "on Heroku".
    pub place: &'static str,
    pub replicas: Replicas,
}

/// An environment variable that a platform sets.
pub(super) struct Sign {
    pub variable: &'static str,
    place: &'static str,
    judge: Judge,
}

/// What the variable's value shows, if anything.
type Judge = fn(&str) -> Option<Replicas>;

const fn sign(variable: &'static str, place: &'static str, judge: Judge) -> Sign {
    Sign { variable, place, judge }
}

const EXPECTED: Judge = |_| Some(Replicas::Expected);
const POSSIBLE: Judge = |_| Some(Replicas::Possible);

pub(super) const SIGNS: [Sign; 18] = [
    sign("KUBERNETES_SERVICE_HOST", "on Kubernetes", EXPECTED),
    sign("ECS_CONTAINER_METADATA_URI", "on ECS", EXPECTED),
    sign("ECS_CONTAINER_METADATA_URI_V4", "on ECS", EXPECTED),
    sign("AWS_EXECUTION_ENV", "on ECS", by_aws_runtime),
    sign("AWS_LAMBDA_FUNCTION_NAME", "on Lambda", EXPECTED),
    sign("K_SERVICE", "on Cloud Run", EXPECTED),
    sign("CLOUD_RUN_JOB", "on Cloud Run", EXPECTED),
    sign("CLOUD_RUN_WORKER_POOL", "on Cloud Run", EXPECTED),
    sign("DYNO", "on Heroku", by_dyno_name),
    sign("CF_INSTANCE_INDEX", "on Cloud Foundry", by_index),
    sign("NOMAD_ALLOC_INDEX", "on Nomad", by_index),
    sign("FLY_MACHINE_ID", "on Fly.io", POSSIBLE),
    sign("RENDER_INSTANCE_ID", "on Render", POSSIBLE),
    sign("RAILWAY_REPLICA_ID", "on Railway", POSSIBLE),
    sign("VERCEL", "on Vercel", POSSIBLE),
    sign("WEBSITE_INSTANCE_ID", "on Azure App Service", POSSIBLE),
    sign("CONTAINER_APP_REPLICA_NAME", "on Azure Container Apps", POSSIBLE),
    sign("GAE_INSTANCE", "on App Engine", POSSIBLE),
];

/// Other AWS services, such as CloudShell, set the same variable.
fn by_aws_runtime(runtime: &str) -> Option<Replicas> {
    runtime.starts_with("AWS_ECS_").then_some(Replicas::Expected)
}

/// Heroku counts the dynos of a process type from `web.1`. A one-off dyno, such as `run.9157`,
/// has an arbitrary number.
fn by_dyno_name(name: &str) -> Option<Replicas> {
    let is_later = name.rsplit_once('.').is_some_and(|(process_type, number)| {
        !matches!(process_type, "run" | "release" | "scheduler" | "advanced-scheduler")
            && digits(number).is_some_and(|number| number >= 2)
    });
    Some(if is_later { Replicas::Proven } else { Replicas::Possible })
}

/// For a platform that counts its replicas from 0.
fn by_index(index: &str) -> Option<Replicas> {
    let is_later = digits(index).is_some_and(|index| index >= 1);
    Some(if is_later { Replicas::Proven } else { Replicas::Possible })
}

/// The platform with the strongest sign of replicas. Among equals, a variable says more than a file.
pub(super) fn detect(variable: impl Fn(&str) -> Option<OsString>) -> Option<Platform> {
    let by_variables = SIGNS.iter().filter_map(|sign| {
        let value = variable(sign.variable).filter(|value| !value.is_empty())?;
        Some(Platform { place: sign.place, replicas: (sign.judge)(&value.to_string_lossy())? })
    });
    by_files_once().into_iter().chain(by_variables).max_by_key(|platform| platform.replicas)
}

fn by_files_once() -> Option<Platform> {
    static FOUND: ForkSafe<Option<Option<Platform>>> = ForkSafe::new(None);
    let known = *FOUND.lock();
    known.unwrap_or_else(|| {
        let found = by_files();
        *FOUND.lock() = Some(found);
        found
    })
}

/// Files show a platform even to a php-fpm worker, whose environment has been cleared.
fn by_files() -> Option<Platform> {
    let exists = |path: &str| Path::new(path).exists();
    let read = |path: &str| fs::read_to_string(path).unwrap_or_default();
    let cgroups = read("/proc/self/cgroup");
    let has_cgroup = |names: &[&str]| names.iter().any(|name| cgroups.contains(name));
    let (place, replicas) = if exists("/var/run/secrets/kubernetes.io") {
        ("on Kubernetes", Replicas::Expected)
    } else if has_cgroup(&[":/ecs/", "/ecstasks.slice/"]) {
        ("on ECS", Replicas::Expected)
    } else if exists("/.dockerenv")
        || exists("/run/.containerenv")
        || has_cgroup(&["/docker/", "/docker-", "/kubepods", "/libpod-", "/lxc/", "/lxc.payload"])
        // systemd counts WSL as a container, but nobody runs replicas of one.
        || !matches!(read("/run/systemd/container").trim(), "" | "wsl")
        // containerd leaves no file, but its root is an image's layers.
        || read("/proc/self/mounts").contains(" / overlay ")
    {
        ("in a container", Replicas::Possible)
    } else {
        return None;
    };
    Some(Platform { place, replicas })
}
