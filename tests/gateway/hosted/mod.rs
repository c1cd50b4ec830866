//! Tests databases as people host them: their URLs, certificates and other users.

mod shared_file;
