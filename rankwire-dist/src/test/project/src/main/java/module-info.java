module example {
    requires io.rankwire;
}
