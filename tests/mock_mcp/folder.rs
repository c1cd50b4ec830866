//! Holds the files through which a test and the mock server talk: the script, the log and signals.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

pub const SCRIPT: &str = "script.json";
pub const LOG: &str = "log.jsonl";
/// This file grows by one byte for each list change that the server is to announce.
pub const ANNOUNCEMENTS: &str = "announcements";

#[derive(Clone)]
pub struct Folder(pub PathBuf);

/// Waits a moment between two looks at the folder.
pub fn pause() {
    std::thread::sleep(Duration::from_millis(10));
}

/// Returns the name of the file that releases whatever waits for `key`.
pub fn release_file(key: &str) -> String {
    format!("released-{key}")
}

impl Folder {
    /// The folder goes when its test ends, and every wait ends with it.
    pub fn exists(&self) -> bool {
        self.0.exists()
    }

    pub fn script(&self) -> Value {
        let text = fs::read(self.0.join(SCRIPT)).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }

    pub fn log(&self, mut entry: Value) {
        entry["pid"] = std::process::id().into();
        self.append(LOG, &format!("{entry}\n"));
    }

    /// Appends with one write, so that the lines of several processes do not mix.
    pub fn append(&self, name: &str, text: &str) {
        let file = File::options()
            .append(true)
            .create(true)
            .open(self.0.join(name));
        let _ = file.and_then(|mut file| file.write_all(text.as_bytes()));
    }

    pub fn is_released(&self, key: &str) -> bool {
        self.0.join(release_file(key)).exists()
    }

    pub fn announcements(&self) -> u64 {
        fs::metadata(self.0.join(ANNOUNCEMENTS)).map_or(0, |file| file.len())
    }
}
