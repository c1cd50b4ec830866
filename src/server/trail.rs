//! The directory entries that decide what a path leads to.

use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;

/// Each entry passed on the way to `path`, through every symlink, ending with the file itself.
///
/// Replacing any one of them changes the file. Kubernetes, for one, swaps a link two steps away
/// and never touches the name that was asked for.
pub fn trail(path: &Path) -> Vec<PathBuf> {
    let mut walk = Walk {
        position: PathBuf::new(),
        passed: Vec::new(),
        links_left: MAX_LINKS,
    };
    walk.along(&std::path::absolute(path).unwrap_or_default());
    walk.passed.push(walk.position);
    walk.passed
}

struct Walk {
    position: PathBuf,
    passed: Vec<PathBuf>,
    links_left: usize,
}

impl Walk {
    fn along(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(self.position.pop()),
                Component::Prefix(_) | Component::RootDir => self.position.push(component),
                Component::Normal(name) => {
                    self.position.push(name);
                    self.passed.push(self.position.clone());
                    if let Some(target) = self
                        .position
                        .read_link()
                        .ok()
                        .filter(|_| self.links_left > 0)
                    {
                        self.links_left -= 1;
                        self.position.pop();
                        self.along(&target);
                    }
                }
            }
        }
    }
}
