//! The names of the keys. Their number is the format: a later format uses other keys, so it never
//! misreads these.

#[derive(Clone, Copy, PartialEq)]
pub struct Keys(&'static str);

impl Keys {
    pub const ORDINARY: Self = Self("routegate:1");
    /// A call is charged to several keys at once, so a cluster must keep them on one node.
    pub const IN_ONE_SLOT: Self = Self("{routegate:1}");

    pub fn rate(self, counter: &str) -> String {
        format!("{}:rate:{counter}", self.0)
    }

    pub fn running(self, counter: &str) -> String {
        format!("{}:running:{counter}", self.0)
    }

    pub fn window(self, source: &str) -> String {
        format!("{}:pace:{source}", self.0)
    }

    pub fn generation(self, source: &str) -> String {
        format!("{}:generation:{source}", self.0)
    }

    pub fn uncertain(self, source: &str) -> String {
        format!("{}:doubtful:{source}", self.0)
    }

    pub fn probe(self, name: &str) -> String {
        format!("{}:probe:{name}", self.0)
    }
}
