//! The directory entries that decide what a path leads to.

use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;

/// Each entry passed on the way to `path`, through every symlink, ending with the file itself.
///
/// Replacing any one of them changes the file. Kubernetes, for one, swaps a link two steps away
/// and never touches the name that was asked for.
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
                Component::ParentDir => drop(self.position.pop()),
                Component::Prefix(_) | Component::RootDir => self.position.push(component),
                Component::Normal(name) => {
                    self.position.push(name);
                    self.steps.push(self.position.clone());
                    if let Some(target) = self
                        .position
                        .read_link()
                        .ok()
                        .filter(|_| self.links_left > 0)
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
