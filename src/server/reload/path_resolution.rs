//! Finds the directory entries that decide which file a path refers to.

use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;

/// Returns each entry on the way to `path`, through every symlink, ending with the file itself.
///
/// Replacing any of these entries changes the file. For example, Kubernetes swaps a link two steps
/// away, and never touches the path that was given.
pub fn resolution_steps(path: &Path) -> Vec<PathBuf> {
    let mut walk = Walk {
        position: PathBuf::new(),
        steps: Vec::new(),
        links_left: MAX_LINKS,
    };
    walk.follow(&std::path::absolute(path).unwrap_or_default());
    walk.steps.push(walk.position);
    walk.steps
}

struct Walk {
    position: PathBuf,
    steps: Vec<PathBuf>,
    links_left: usize,
}

impl Walk {
    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => {
                    self.position.pop();
                }
                Component::Prefix(_) | Component::RootDir => self.position.push(component),
                Component::Normal(name) => {
                    self.position.push(name);
                    self.steps.push(self.position.clone());
                    if let Ok(target) = self.position.read_link()
                        && self.links_left > 0
                    {
                        self.links_left -= 1;
                        self.position.pop();
                        self.follow(&target);
                    }
                }
            }
        }
    }
}
