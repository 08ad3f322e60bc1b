// Allocation through Rust's deeply inlined standard library.
mod store {
    #[inline(never)]
    pub fn fill(count: usize) -> Vec<Box<usize>> {
        (0..count).map(Box::new).collect()
    }
}

fn main() {
    println!("{}", store::fill(std::env::args().count()).len());
}
