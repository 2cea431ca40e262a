//! The stored format: annotations on 17 `Lease` objects.
//!
//! `NAME-marker` holds the marker. `NAME-0` to `NAME-15` are the shards, which hold the marks. Only
//! one of the writes that race for an object succeeds, so a single object would have a fleet that
//! starts at once make a number of requests that grows with the square of its size.
//!
//! The marker must be lost whenever a mark is. So it is stored with a seal, the hash of every
//! shard's UID and random stamp, and it counts only while that matches. A shard that is deleted
//! and created again has another UID, and one that is overwritten in place has lost its stamp.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::entropy::random;
use crate::error::{Result, bail, error, quoted};
use crate::format::text::digits;
use crate::hash::fingerprint;

pub(super) const SHARDS: u64 = 16;
/// Its value is the store's name.
pub(super) const LABEL: &str = "uniflake/store";

const VERSION: &str = "1";
const FORMAT: &str = "uniflake/format";
const MARKER: &str = "uniflake/marker";
const SEAL: &str = "uniflake/seal";
const STAMP: &str = "uniflake/stamp";
/// Followed by a layout's key. The value is like `3=1700000000000 19=1700000600000`.
const MARKS: &str = "uniflake/marks.";

pub(super) fn marker_name(store: &str) -> String {
    format!("{store}-marker")
}

pub(super) fn shard_name(store: &str, node: u64) -> String {
    format!("{store}-{}", node % SHARDS)
}

/// One `Lease`. Whatever others have put in it is written back unchanged.
#[derive(Clone)]
pub(super) struct Object(Value);

impl Object {
    /// One that the server does not have yet.
    pub fn new(name: &str) -> Self {
        let metadata = json!({ "name": name });
        Self(
            json!({ "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata }),
        )
    }

    pub fn read(json: Value) -> Result<Self> {
        let object = Self(json);
        let metadata = &object.0["metadata"];
        let is_map = |key| metadata.get(key).is_none_or(Value::is_object);
        if !(metadata["resourceVersion"].is_string() && is_map("labels") && is_map("annotations")) {
            bail!(Store, "the API server sent a Lease with malformed metadata");
        }
        match object.annotation(FORMAT) {
            Some(version) if version != VERSION => bail!(
                Store,
                "the Lease {} has format {}, from a newer uniflake; upgrade this one",
                object.name(),
                quoted(version)
            ),
            None if object.0["spec"].get("holderIdentity").is_some() => bail!(
                Store,
                "the Lease {} belongs to another program; choose another name, as in kubernetes://NAME",
                object.name()
            ),
            _ => Ok(object),
        }
    }

    /// The object as it is written to the store `store`.
    pub fn into_json(mut self, store: &str) -> Value {
        self.annotate(FORMAT, VERSION.into());
        self.0["metadata"]["labels"][LABEL] = store.into();
        // This clears the server's record of who set each field, which doubles a listing's size.
        self.0["metadata"]["managedFields"] = json!([{}]);
        self.0
    }

    /// Whether a listing of the store `store` has it.
    pub fn is_listed(&self, store: &str) -> bool {
        self.0["metadata"]["labels"][LABEL] == store
    }

    pub fn name(&self) -> &str {
        self.0["metadata"]["name"].as_str().unwrap_or_default()
    }

    /// What tells this shard from any that has had its name. `None` if it has no stamp.
    pub fn identity(&self) -> Option<String> {
        Some(format!("{}/{}", self.0["metadata"]["uid"].as_str()?, self.annotation(STAMP)?))
    }

    pub fn stamp(&mut self) -> Result<()> {
        self.annotate(STAMP, format!("{:016x}", random()?));
        Ok(())
    }

    pub fn set_marker(&mut self, text: &str, seal: String) {
        self.annotate(MARKER, text.into());
        self.annotate(SEAL, seal);
    }

    pub fn marks(&self, layout: &str) -> Result<BTreeMap<u64, u64>> {
        let read = |item: &str| {
            let (node, until_ms) = item.split_once('=')?;
            Some((digits(node)?, digits(until_ms)?))
        };
        let text = self.annotation(&format!("{MARKS}{layout}")).unwrap_or_default();
        text.split_whitespace().map(read).collect::<Option<_>>().ok_or_else(|| {
            error!(Store, "the Lease {} is damaged; delete it and run recover_store", self.name())
        })
    }

    pub fn set_marks(&mut self, layout: &str, marks: &BTreeMap<u64, u64>) {
        let items: Vec<_> = marks.iter().map(|(node, until)| format!("{node}={until}")).collect();
        self.annotate(&format!("{MARKS}{layout}"), items.join(" "));
    }

    /// Whether it holds a marker or any mark.
    fn has_data(&self) -> bool {
        let annotations = self.0["metadata"]["annotations"].as_object();
        annotations.is_some_and(|all| all.keys().any(|key| key == MARKER || key.starts_with(MARKS)))
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.0["metadata"]["annotations"][key].as_str()
    }

    fn annotate(&mut self, key: &str, value: String) {
        self.0["metadata"]["annotations"][key] = value.into();
    }
}

/// A store's objects at one moment.
pub(super) struct Objects {
    pub marker: Option<Object>,
    pub shards: Vec<Option<Object>>,
}

impl Objects {
    pub fn read(store: &str, items: Vec<Value>) -> Result<Self> {
        let mut by_name = BTreeMap::new();
        for item in items {
            let object = Object::read(item)?;
            by_name.insert(object.name().to_owned(), object);
        }
        Ok(Self {
            marker: by_name.remove(&marker_name(store)),
            shards: (0..SHARDS).map(|shard| by_name.remove(&shard_name(store, shard))).collect(),
        })
    }

    pub fn shard_of(&self, node: u64) -> Option<&Object> {
        self.shards[(node % SHARDS) as usize].as_ref()
    }

    /// `None` if a shard is missing or has no stamp.
    pub fn seal(&self) -> Option<String> {
        let identities = self.shards.iter().map(|shard| shard.as_ref()?.identity());
        let identities: Vec<_> = identities.collect::<Option<_>>()?;
        Some(format!("{:016x}", fingerprint(&identities.join(" "))))
    }

    /// The marker, unless a shard has been lost since it was written.
    pub fn marker_text(&self) -> Option<&str> {
        let object = self.marker.as_ref()?;
        (object.annotation(SEAL)? == self.seal()?).then(|| object.annotation(MARKER))?
    }

    pub fn has_data(&self) -> bool {
        self.shards.iter().chain([&self.marker]).flatten().any(Object::has_data)
    }
}
