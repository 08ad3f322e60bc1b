// The page that the server gives.
import { followListing } from "./library";
import { showApp } from "./show";

followListing();
showApp();
