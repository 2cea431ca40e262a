//! Layouts, text forms, the cipher and UUIDs. Nothing here touches a state file or a store.

pub(crate) mod cipher;
pub(crate) mod forms;
pub(crate) mod layout;
pub(crate) mod text;
