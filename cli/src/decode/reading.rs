//! What an ID says.

use serde_json::{Value, json};
use uniflake::internal::Zone;
use uniflake::{Decoded, Layout};

pub enum Reading {
    Snowflake(Decoded),
    /// A uniqid, UUID or ObjectId, which tells only its time.
    Timed {
        id: String,
        unix_ms: u64,
    },
}

impl Reading {
    pub fn unix_ms(&self) -> u64 {
        match self {
            Self::Snowflake(decoded) => decoded.unix_ms(),
            Self::Timed { unix_ms, .. } => *unix_ms,
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, u64)> {
        let decoded = if let Self::Snowflake(decoded) = self { Some(decoded) } else { None };
        decoded.into_iter().flat_map(Decoded::fields)
    }

    pub fn to_json(&self, layout: &Layout, zone: &Zone) -> Value {
        let mut json = match self {
            Self::Timed { id, .. } => json!({ "id": id }),
            Self::Snowflake(decoded) => json!({
                "id": decoded.id().to_string(),
                "layout": layout.to_string(),
                "node": decoded.node(),
                "sequence": decoded.sequence(),
                "fields": Value::from_iter(decoded.fields()),
            }),
        };
        json["unix_ms"] = self.unix_ms().into();
        json["time"] = zone.format(self.unix_ms()).into();
        json
    }
}
