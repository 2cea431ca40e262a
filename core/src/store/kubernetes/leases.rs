//! Leases in the Kubernetes API.

use std::time::Duration;

use super::Kubernetes;
use super::api::Retries;
use super::object::{LABEL, Object, Objects, marker_name, shard_name};
use crate::error::{Error, ErrorReason, Result, error};
use crate::protocol::lease::{LeaseSnapshot, LeaseStore, Marker};

/// The `Date` header leaves out the milliseconds.
const CLOCK_STEP_MS: u64 = 999;
/// etcd loses no write that it has acknowledged, so all API servers and their runs count as one.
const SERVER: u64 = 1;

impl Kubernetes {
    fn list(&self, retries: &mut Retries) -> Result<(Objects, u64)> {
        let (items, now_ms) = self.api.list(LABEL, &self.name, retries)?;
        Ok((Objects::read(&self.name, items)?, now_ms))
    }

    fn get(&self, name: &str, retries: &mut Retries) -> Result<Option<Object>> {
        self.api.get(name, retries)?.0.map(Object::read).transpose()
    }

    /// The latest listing with the marker read afresh, which costs the server far less than a list.
    /// That is enough to confirm a mark that has just been moved: the write has shown that its own
    /// shard is the one that was listed, and the loss of another shard does not concern it.
    fn list_after_move(&mut self, retries: &mut Retries) -> Result<(Objects, u64)> {
        let Some(mut objects) = self.listed.take() else { return self.list(retries) };
        let (marker, now_ms) = self.api.get(&marker_name(&self.name), retries)?;
        objects.marker = marker.map(Object::read).transpose()?;
        if objects.marker_text().is_some() { Ok((objects, now_ms)) } else { self.list(retries) }
    }

    /// False if the object has changed since it was read. It has then paused for the next try.
    fn write(&self, object: Object, retries: &mut Retries) -> Result<bool> {
        let name = object.name().to_owned();
        let is_written = self.api.write(&name, &object.into_json(&self.name), retries)?;
        if !is_written {
            let error = error!(
                Store,
                "others kept changing the Lease {name} first; try again, or raise store_timeout_ms"
            );
            retries.pause(Duration::ZERO, error.because(ErrorReason::Unreachable))?;
        }
        Ok(is_written)
    }

    /// Creates or stamps each shard that needs it.
    fn make_shards(&self, objects: &Objects, retries: &mut Retries) -> Result<()> {
        for (number, listed) in (0..).zip(&objects.shards) {
            let name = shard_name(&self.name, number);
            if listed.as_ref().and_then(Object::identity).is_none() {
                // One that has lost its label exists, but is not listed.
                let mut shard = self.get(&name, retries)?.unwrap_or_else(|| Object::new(&name));
                if shard.identity().is_none() {
                    shard.stamp()?;
                }
                self.write(shard, retries)?;
            }
        }
        Ok(())
    }
}

fn was_reset() -> Error {
    error!(Store, "the store was reset while a lease was being taken; try again")
}

impl LeaseStore for Kubernetes {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        let retries = &mut self.api.retries();
        let (objects, now_ms) = match (std::mem::take(&mut self.has_moved), layout) {
            (true, None) => self.list_after_move(retries)?,
            _ => self.list(retries)?,
        };
        let mut snapshot = LeaseSnapshot {
            now_ms,
            clock_step_ms: CLOCK_STEP_MS,
            marker: objects.marker_text().map(Marker::parse).transpose()?,
            marker_text: objects.marker_text().unwrap_or_default().into(),
            server: SERVER,
            ..LeaseSnapshot::default()
        };
        if let Some(layout) = layout {
            for shard in objects.shards.iter().flatten() {
                snapshot.marks.extend(shard.marks(layout)?);
            }
        }
        self.listed = Some(objects);
        Ok(snapshot)
    }

    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool> {
        let retries = &mut self.api.retries();
        let name = shard_name(&self.name, node);
        let mut shard = match self.listed.as_ref().and_then(|listed| listed.shard_of(node)) {
            Some(listed) => listed.clone(),
            None => self.get(&name, retries)?.ok_or_else(was_reset)?,
        };
        let identity = shard.identity().ok_or_else(was_reset)?;
        let read_again = |retries: &mut Retries| {
            let current = self.get(&name, retries)?;
            current.filter(|it| it.identity().as_ref() == Some(&identity)).ok_or_else(was_reset)
        };
        if shard.marks(layout)?.get(&node).copied() != from_ms {
            shard = read_again(retries)?;
        }
        // A conflict usually means that another node's mark has moved, so read the shard and retry.
        loop {
            let mut marks = shard.marks(layout)?;
            // A mark at `to_ms` may be ours, from a try whose reply was lost. But it could equally be
            // another machine's, so we do not claim it.
            if marks.insert(node, to_ms) != from_ms {
                return Ok(false);
            }
            shard.set_marks(layout, &marks);
            if self.write(shard, retries)? {
                self.has_moved = true;
                return Ok(true);
            }
            shard = read_again(retries)?;
        }
    }

    fn is_partly_lost(&mut self) -> Result<bool> {
        let (objects, _) = self.list(&mut self.api.retries())?;
        Ok(objects.marker_text().is_none() && objects.has_data())
    }

    fn add_marker(&mut self, marker: &Marker) -> Result<bool> {
        let retries = &mut self.api.retries();
        let (name, text) = (marker_name(&self.name), marker.to_string());
        loop {
            let (objects, _) = self.list(retries)?;
            match objects.marker_text() {
                // The nonce shows that this is our own write, whose reply was lost.
                Some(found) if found == text => return Ok(true),
                Some(_) => return Ok(false),
                None => {}
            }
            let Some(seal) = objects.seal() else {
                self.make_shards(&objects, retries)?;
                continue;
            };
            let mut object = match objects.marker {
                Some(listed) => listed,
                // One that has lost its label exists, but is not listed.
                None => match self.get(&name, retries)? {
                    Some(found) if found.is_listed(&self.name) => continue,
                    found => found.unwrap_or_else(|| Object::new(&name)),
                },
            };
            object.set_marker(&text, seal);
            if self.write(object, retries)? {
                return Ok(true);
            }
        }
    }

    fn swap_marker(&mut self, from_text: &str, to: &Marker) -> Result<()> {
        let retries = &mut self.api.retries();
        let (objects, _) = self.list(retries)?;
        let is_current = objects.marker_text() == Some(from_text);
        if let (true, Some(seal), Some(mut object)) = (is_current, objects.seal(), objects.marker) {
            object.set_marker(&to.to_string(), seal);
            // The caller reads the marker again, whoever has written it.
            self.write(object, retries)?;
        }
        Ok(())
    }
}
