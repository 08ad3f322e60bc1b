// One allocation beneath a module, a method and an inlined function.
mod shop {
    pub struct Shelf;

    impl Shelf {
        #[inline(always)]
        fn make_room(&self, count: usize) -> Vec<u16> {
            Vec::with_capacity(count) // in make_room
        }

        #[inline(never)]
        pub fn restock(&self, count: usize) {
            std::hint::black_box(self.make_room(count)); // in restock
        }
    }
}

fn main() {
    shop::Shelf.restock(3000); // in main
    std::hint::black_box(());
}
