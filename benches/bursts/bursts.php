<?php

declare(strict_types=1);

// As bursts.py. The first argument is the package's folder.

use Uniflake\Uniflake;

require "$argv[1]/php/autoload.php";

$burst = static function (): int {
    $began = hrtime(true);
    for ($left = 1000; $left > 0; --$left) {
        Uniflake::nextId();
    }
    return hrtime(true) - $began;
};

$results = [];
while (count($results) < (int) $argv[2]) {
    $idle = hrtime(true);
    while (hrtime(true) < $idle + 1_000_000) {
        continue;
    }
    $burst();
    $results[] = $burst();
}
echo implode(' ', $results);
