<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use FFI\CData;
use Uniflake\UniflakeException;

/**
 * vendor/bin/uniflake: runs the command that is inside the library.
 *
 * @internal
 */
final class Command
{
    /** @param list<string> $arguments The program's name comes first. */
    public static function main(array $arguments): int
    {
        try {
            // Native::ffi() would begin a request, which the command is not.
            Library::load();
            $ffi = Library::complete();
        } catch (UniflakeException $failure) {
            fwrite(STDERR, "uniflake: {$failure->getMessage()}\n");
            return 1;
        }
        // The pointers do not keep these copies alive.
        $copies = array_map(static fn (string $text): CData => Convert::cString($ffi, $text), $arguments);
        $pointers = $ffi->new('const char *[' . count($copies) . ']');
        foreach ($copies as $at => $copy) {
            $pointers[$at] = FFI::addr($copy[0]);
        }
        return $ffi->uniflake_main(count($copies), $pointers);
    }
}
