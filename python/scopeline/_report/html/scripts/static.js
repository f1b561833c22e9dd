// The script of a page whose charts are plain markup.
import { markReady, setUpPage } from "./page.js";

setUpPage();
markReady();
