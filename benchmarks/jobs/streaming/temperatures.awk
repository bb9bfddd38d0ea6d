substr($0, 88, 5) != "+9999" && substr($0, 93, 1) ~ /[01459]/ { print substr($0, 16, 4) "\t" (substr($0, 88, 5) + 0) }
