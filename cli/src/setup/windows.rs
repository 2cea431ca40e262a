//! Windows has no Unix groups or modes: a file there has the access of its folder.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use uniflake::Result;

use crate::failure::invalid;

#[derive(Clone)]
pub struct Group {
    pub name: String,
}

impl Group {
    pub fn find(_name: &str) -> Result<Self> {
        Err(invalid(
            "--group needs Unix; on Windows, give --state-dir and grant access with icacls",
        ))
    }

    pub fn of_shared_dir(_dir: &Path) -> Option<Self> {
        None
    }

    pub fn of_private_file(_file: &Path) -> Option<Self> {
        None
    }
}

pub fn has_access(path: &Path, _mode: u32, _group: Option<&Group>) -> bool {
    path.exists()
}

pub fn set_access(_file: &File, _mode: u32, _group: Option<&Group>) -> io::Result<()> {
    Ok(())
}

pub fn create_dirs(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)
}

pub fn sync_dir(_dir: &Path) -> io::Result<()> {
    Ok(())
}

pub fn share_dir(_dir: &Path, _group: &Group) -> io::Result<bool> {
    Err(io::ErrorKind::Unsupported.into())
}
