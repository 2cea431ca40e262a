//! Layouts, text forms, the cipher and UUIDs. Nothing here touches a state file or a store.

pub(crate) mod cipher;
pub(crate) mod daily;
mod dated;
mod entropy;
mod ff1;
pub(crate) mod forms;
pub(crate) mod layout;
pub(crate) mod public;
pub(crate) mod text;
