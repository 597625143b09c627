module weft.invalid/weft

go 1.19
